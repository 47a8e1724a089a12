"""Where live frames come from: serial ports, MQTT and replays."""
