intake:
  - id: server
    prompt: "Which server should the agent work on?"
    type: host
    required: true
capabilities:
  targetHosts: [server]
