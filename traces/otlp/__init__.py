"""OpenTelemetry's protocol, in and out. Nothing here touches the host's own OpenTelemetry set-up."""
