"""From sensors to outputs: serial ports, MQTT and replays in; tables, JSON lines and Home Assistant out."""
