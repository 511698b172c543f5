"""Ways in and out for other tools: MCP, MQTT, a webhook and Prometheus."""
