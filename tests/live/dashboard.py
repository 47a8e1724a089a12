"""What Home Assistant would make of the messages that a client has received."""

import json
from collections import Counter
from functools import cache

import jinja2
from live.rig import wait_until

from mmhar.live.outputs.home_assistant import HomeAssistant
from mmhar.live.site import PublishSettings
from mmhar.live.store.store import Store

LABELS = ("walk", "fall", "lying", "{{ 1 + 1 }} <b>")
_template = cache(jinja2.Environment(undefined=jinja2.StrictUndefined).from_string)


def publisher(url, store=None, settle_s=0.0, run_name="run"):
    store = store or Store(None, [], Counter())
    return HomeAssistant(PublishSettings(url=url, name="home"), LABELS, run_name, store, settle_s)


def entities(messages):
    """Each entity's state, from the newest message on each topic."""
    newest = dict(messages)
    shown = {}
    for config in (json.loads(text) for topic, text in newest.items() if topic.endswith("/config")):
        for key, entity in config["components"].items():
            if any(newest.get(each["topic"]) != "online" for each in entity.get("availability", ())):
                shown[key] = "unavailable"
            elif "value_template" in entity and entity["state_topic"] in newest:
                value_json = json.loads(newest[entity["state_topic"]])
                shown[key] = _template(entity["value_template"]).render(value_json=value_json)
    return shown


def events_seen(client, leaf="event"):
    return [json.loads(text) for topic, text in client.received if topic.endswith(f"/{leaf}")]


def await_entities(client, **wanted):
    wait_until(lambda: wanted.items() <= entities(list(client.received)).items())
