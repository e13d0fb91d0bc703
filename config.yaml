# Home Assistant's add-on. It stands here because, without a published image, the Supervisor builds it from this folder.
name: roomprint
version: "0.3.0"
slug: roomprint
description: Tells which room each phone, watch or tag is in
arch:
  - aarch64
  - amd64
ingress: true
ingress_port: 8003
ingress_stream: true
# Only to ask who the administrators are: nobody else may use the page.
homeassistant_api: true
panel_icon: mdi:floor-plan
ports:
  8003/tcp: null
ports_description:
  8003/tcp: Only for phones, laptops and gateways that send to roomprint themselves
services:
  - mqtt:want
discovery:
  - roomprint
backup: hot
backup_pre: sh /opt/add-on/backup.sh begin
backup_post: sh /opt/add-on/backup.sh end
backup_exclude:
  - "*/roomprint.db*"
  - "*/reserve"
  - "*/serve.lock"
  - "*/kernels"
  - "*/bytecode"
timeout: 30
