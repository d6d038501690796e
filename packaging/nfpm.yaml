# The deb and the rpm, built by make dist. They install no unit: each user runs rcd install,
# and an operator copies the relay's.
name: rcd
arch: ${ARCH}
version: ${VERSION}
section: devel
maintainer: The rcd project
license: Apache-2.0
description: |-
  Drive the coding agents on this machine from a phone
  rcd runs each agent session in its own git worktree, and carries prompts,
  output and approvals to a paired phone over an end-to-end encrypted channel.
depends: [git, bubblewrap]
overrides:
  deb:
    scripts:
      postinstall: packaging/deb/postinst
      postremove: packaging/deb/postrm
umask: 0o022
contents:
  - src: dist/linux-${ARCH}/bin/rcd
    dst: /usr/bin/rcd
    expand: true
    file_info: { mode: 0755 }
  - src: dist/share/man/man1/rcd.1.gz
    dst: /usr/share/man/man1/rcd.1.gz
  - src: dist/share/bash-completion/completions/rcd
    dst: /usr/share/bash-completion/completions/rcd
  - src: dist/share/fish/vendor_completions.d/rcd.fish
    dst: /usr/share/fish/vendor_completions.d/rcd.fish
  - src: dist/share/zsh/site-functions/_rcd
    dst: /usr/share/zsh/vendor-completions/_rcd
    packager: deb
  - src: dist/share/zsh/site-functions/_rcd
    dst: /usr/share/zsh/site-functions/_rcd
    packager: rpm
  - src: dist/share/rcd
    dst: /usr/share/rcd
    type: tree
  - src: packaging/deb/apparmor
    dst: /usr/lib/rcd/apparmor
    packager: deb
  - src: dist/share/doc/rcd
    dst: /usr/share/doc/rcd
    type: tree
  - src: dist/share/doc/rcd/LICENSE
    dst: /usr/share/doc/rcd/copyright
    packager: deb
