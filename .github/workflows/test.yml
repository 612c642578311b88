name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      # Debian has the packages that `.ci/run` installs. The sandbox and the other machines need namespaces.
      image: node:${{ matrix.node }}-bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 45
    env:
      # A socket's path may have 103 bytes, and the usual folder takes half of them.
      TMPDIR: /private/tmp
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      # The tests' own command lines are written for these. Wakeful still gets Apple's bash and ps.
      - name: Install the tests' tools
        run: |
          brew install coreutils findutils gnu-sed gnupg tmux util-linux
          opt=$(brew --prefix)/opt
          sudo mkdir -p /usr/local/bin
          sudo ln -sf "$opt"/{coreutils,findutils,gnu-sed}/libexec/gnubin/* "$opt"/{gnupg,tmux}/bin/* \
            "$opt"/util-linux/bin/setsid /usr/local/bin
      - run: npm start -- admin doctor
      - run: PATH=/usr/local/bin:$PATH npm test
