name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  # One Mac builds every target, since codesign runs nowhere else and the checksums must cover the signed binaries.
  build:
    runs-on: macos-15
    timeout-minutes: 30
    env:
      URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      IDENTITY: ${{ secrets.MACOS_SIGNING_IDENTITY }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 22
          package-manager-cache: false
      - name: Check the tag against package.json
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - run: npm ci
      - name: Import the signing certificate
        if: env.IDENTITY != ''
        env:
          CERTIFICATE: ${{ secrets.MACOS_CERTIFICATE }}
          CERTIFICATE_PASSWORD: ${{ secrets.MACOS_CERTIFICATE_PASSWORD }}
        run: |
          keychain="$RUNNER_TEMP/signing.keychain-db"
          password=$(openssl rand -hex 16)
          security create-keychain -p "$password" "$keychain"
          security set-keychain-settings -t 3600 "$keychain"
          security unlock-keychain -p "$password" "$keychain"
          base64 --decode <<<"$CERTIFICATE" >"$RUNNER_TEMP/signing.p12"
          security import "$RUNNER_TEMP/signing.p12" -k "$keychain" -P "$CERTIFICATE_PASSWORD" -T /usr/bin/codesign
          rm "$RUNNER_TEMP/signing.p12"
          security set-key-partition-list -S apple-tool:,apple: -s -k "$password" "$keychain" >/dev/null
          security list-keychains -d user -s "$keychain"
      - name: Build, signing ad hoc if there is no certificate
        run: npm run release -- --url "$URL" --sign="${IDENTITY:--}"
      - id: pack
        run: npm run pack -- --url "$URL" --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v6
        with:
          name: release
          path: release
          compression-level: 0
          if-no-files-found: error

  # Each installer ends by starting the binary, so all eight are run on their own system before anything is published.
  install:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    env:
      CONSILIUM_DOWNLOAD_URL: release
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: release
      - if: runner.os != 'Windows'
        run: sh release/install.sh
      - name: Install on Alpine
        if: runner.os == 'Linux'
        run: >-
          docker run --rm --volume "$PWD/release:/release:ro" --env CONSILIUM_DOWNLOAD_URL=/release alpine:3
          sh -c 'apk add --no-cache libstdc++ libgcc && sh /release/install.sh'
      - name: Install in Windows PowerShell
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          ./release/install.ps1
          consilium --version

  publish:
    needs: [test, install]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      id-token: write # For npm's trusted publishing
    env:
      PRERELEASE: ${{ contains(github.ref_name, '-') }}
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: release
          path: release
      - name: Publish the binaries
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" release/* --verify-tag --generate-notes --prerelease="$PRERELEASE"
      # Trusted publishing needs npm 11.5.1 or later, which Node 22 lacks.
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      # After the binaries, which the package downloads.
      - name: Publish the npm package
        id: npm
        if: vars.PUBLISH_TO_NPM == 'true'
        env:
          CHANNEL: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}
        run: npm publish ./release/*.tgz --tag "$CHANNEL"
