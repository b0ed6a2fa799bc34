version: 1
host: box.test
user: deploy
port: 2222
identity_file: keys/deploy
fingerprint: SHA256:LXEWQrcmsEQBYnyp+6wy9chTD7GQPMTbAiWHF5IaSIE
workdir: /srv/app
sudo_password_env: BOX_SUDO
