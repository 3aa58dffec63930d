# The .deb and the .rpm; build.sh fills in the variables.
name: cairn
version: ${VERSION}
arch: ${ARCH}
section: database
priority: optional
maintainer: The cairn authors <cairn@localhost>
description: |-
  Applies a trail of committed changes to a database, exactly once
  cairn takes GoldenGate Replicat's parameter files and commands, captures
  from PostgreSQL, and applies to PostgreSQL, SQLite and Oracle.
umask: 0o022
contents:
  - {src: dist/stage/bin/cairn, dst: /usr/bin/cairn}
  - {src: configs/systemd/*.service, dst: /usr/lib/systemd/system/}
  - {src: configs/systemd/cairn.rules, dst: /usr/share/polkit-1/rules.d/60-cairn.rules}
  - {src: dist/stage/configs, dst: /usr/share/cairn, type: tree}
  - {src: dist/stage/*.md, dst: /usr/share/doc/cairn/}
  - {src: dist/stage/docs, dst: /usr/share/doc/cairn/docs, type: tree}
  - {src: dist/stage/completions/cairn.bash, dst: /usr/share/bash-completion/completions/cairn}
  - {src: dist/stage/completions/cairn.zsh, dst: /usr/share/zsh/site-functions/_cairn}
  - {src: dist/stage/completions/cairn.fish, dst: /usr/share/fish/vendor_completions.d/cairn.fish}
scripts:
  postinstall: configs/package/postinstall.sh
  preremove: configs/package/preremove.sh
overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})", passwd]
    recommends: [polkitd]
  rpm:
    depends: ["glibc >= ${GLIBC}", /usr/sbin/useradd]
    recommends: [polkit]
