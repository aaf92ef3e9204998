"""Sends alerts to webhooks, MQTT brokers and mail servers."""
