"""The REST API. Views read the request and call a service; serializers describe and render."""
