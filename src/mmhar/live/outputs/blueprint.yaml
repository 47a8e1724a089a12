blueprint:
  name: mmhar alarms
  description: >-
    Does something when mmhar raises an alarm, reminds you while someone stays down, and warns you when a
    room is no longer watched. Your actions can use {{ message }}, and {{ kind }}, which is the event's
    type, still_down or unwatched.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    events:
      name: Fall and Care entities
      selector:
        entity:
          multiple: true
          filter: { integration: mqtt, domain: event }
    person_down:
      name: Person down entities
      selector:
        entity:
          multiple: true
          filter: { integration: mqtt, domain: binary_sensor, device_class: safety }
    actions:
      name: What to do
      description: For example, send {{ message }} to your phone.
      selector:
        action:
    still_down_after:
      name: Remind after
      description: This also catches a fall that came while Home Assistant was restarting.
      default: { minutes: 1 }
      selector:
        duration:
    unwatched_after:
      name: Warn of a lost sensor or a stopped mmhar after
      default: { minutes: 5 }
      selector:
        duration:

mode: parallel
max: 100

triggers:
  # An event entity that comes back from unavailable shows its last event again, which is no news.
  - trigger: state
    id: event
    entity_id: !input events
    not_from: unavailable
    not_to: [unavailable, unknown]
  - trigger: state
    id: still_down
    entity_id: !input person_down
    to: "on"
    for: !input still_down_after
  - trigger: state
    id: unwatched
    entity_id: !input person_down
    to: unavailable
    for: !input unwatched_after

variables:
  kind: "{{ trigger.to_state.attributes.event_type if trigger.id == 'event' else trigger.id }}"
  room: >-
    {{ trigger.to_state.attributes.room if trigger.id == 'event' else device_attr(trigger.entity_id, 'name') }}
  words:
    fall: Someone has fallen
    fall_confirmed: Someone has fallen and is still down
    on_floor: Someone is lying on the floor
    recovered: They are up again
    no_movement: Someone has not moved for a long time
    movement_resumed: There is movement again
    out_of_bed: Someone is out of bed
    back_in_bed: They are back in bed
    cleared: The alarm was cleared
    still_down: Someone is still down
    unwatched: Falls go unseen, as the sensor or mmhar is not working
  message: "{{ room }}: {{ words.get(kind, kind) }}"

conditions:
  # After a broken connection an event may come twice, and Home Assistant restores the last one as it starts.
  - condition: template
    value_template: >-
      {{ trigger.id != 'event' or (trigger.from_state is not none
         and trigger.from_state.attributes.get('id') != trigger.to_state.attributes.get('id')) }}

actions: !input actions
