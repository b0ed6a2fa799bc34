# An agent that moves a database from one server to another.
name: mover
version: 1.4.0
intake:
  - id: source
    prompt: "Which server holds the database now?"
    type: host
    required: true
  - id: window
    prompt: When may it be offline?
    type: choice
    options: [tonight, weekend]
    default: tonight
  - id: standby
    prompt: Which server should take over?
    type: host
capabilities:
  network: [packages.example.com]
  targetHosts: [source, standby]
  exec: [git, /usr/bin/rsync]
