# Installs the Consilium binary on Windows. Written for Windows PowerShell 5.1 and PowerShell 7.
#
#   CONSILIUM_DOWNLOAD_URL  the address, or local folder, of a release
#   CONSILIUM_INSTALL_DIR   where the binary goes (default: %LOCALAPPDATA%\Programs\consilium, added to PATH)

# A block of its own, and `throw` rather than `exit`: under `irm | iex` this runs in the user's own session.
& {
  $ErrorActionPreference = 'Stop'
  # Drawing progress makes Invoke-WebRequest many times slower in 5.1.
  $ProgressPreference = 'SilentlyContinue'

  # Filled in by `npm run release -- --url`.
  $releaseUrl = ''

  function Get-Target {
    # The first is set only in a 32-bit shell, where the second says x86.
    $cpu = if ($env:PROCESSOR_ARCHITEW6432) { $env:PROCESSOR_ARCHITEW6432 } else { $env:PROCESSOR_ARCHITECTURE }
    switch ($cpu) {
      'AMD64' { 'windows-x64' }
      'ARM64' { 'windows-arm64' }
      default { throw "There is no Windows binary for '$cpu'. Use install.sh on Linux and macOS, or the npm package." }
    }
  }

  function Get-ReleaseFile([string] $name) {
    $path = Join-Path $scratch $name
    try {
      if ($source -match '^https?://') {
        [IO.File]::WriteAllBytes($path, (Invoke-WebRequest -UseBasicParsing -Uri "$source/$name").RawContentStream.ToArray())
      } else {
        Copy-Item -LiteralPath (Join-Path $source $name) -Destination $path
      }
    } catch {
      throw "Cannot download $source/${name}: $($_.Exception.Message) Check the address and the network."
    }
    $path
  }

  function Expand-Binary([string] $archive) {
    # Git for Windows may put GNU tar first on PATH, which takes the C: of a path for a host name.
    $tar = if ($env:SystemRoot) { Join-Path $env:SystemRoot 'System32\tar.exe' } else { 'tar' }
    & $tar -xzf $archive -C $scratch consilium.exe
    if ($LASTEXITCODE -ne 0) { throw "Cannot unpack $archive. Check that the disk has room." }
    Join-Path $scratch 'consilium.exe'
  }

  function Get-Version([string] $binary) {
    try {
      $version = & $binary --version
      if ($LASTEXITCODE -ne 0) { throw "exit code $LASTEXITCODE" }
    } catch {
      throw "The downloaded binary does not start here ($_), and was not installed. It needs Windows 10 1809 or later; the npm package needs only Node 18.20."
    }
    $version
  }

  function Move-Binary([string] $from, [string] $to) {
    # A running program, such as the MCP server, can be renamed but not replaced. A later install removes it.
    if (Test-Path -LiteralPath $to) { [IO.File]::Move($to, "$to.$([guid]::NewGuid().ToString('N')).old") }
    [IO.File]::Move($from, $to)
    Get-ChildItem -LiteralPath $folder -Filter 'consilium.exe.*.old' | Remove-Item -ErrorAction SilentlyContinue
  }

  function Add-ToUserPath {
    # Through the registry, because [Environment] would expand the %VARIABLES% in the user's PATH for good.
    $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
    $entries = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' | Where-Object { $_ })
    if ($entries -notcontains $folder) {
      $key.SetValue('Path', (($entries + $folder) -join ';'), 'ExpandString')
      # Removing a variable that is not there makes Windows tell Explorer to reread the rest.
      [Environment]::SetEnvironmentVariable('CONSILIUM_INSTALLING', [NullString]::Value, 'User')
    }
    $key.Close()
    $env:PATH += ";$folder"
  }

  $source = if ($env:CONSILIUM_DOWNLOAD_URL) { $env:CONSILIUM_DOWNLOAD_URL } else { $releaseUrl }
  if (-not $source) { throw 'This script has no release address. Set CONSILIUM_DOWNLOAD_URL to an address or a folder.' }
  $source = $source.TrimEnd('/')
  $target = Get-Target
  $folder = if ($env:CONSILIUM_INSTALL_DIR) { $env:CONSILIUM_INSTALL_DIR } else { Join-Path $env:LOCALAPPDATA 'Programs\consilium' }
  $folder = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($folder)
  $scratch = Join-Path $folder "download-$([guid]::NewGuid().ToString('N'))"
  try {
    [void][IO.Directory]::CreateDirectory($scratch)
  } catch {
    throw "Cannot write to $folder. Set CONSILIUM_INSTALL_DIR to another folder."
  }

  try {
    $pattern = "^[0-9a-f]{64}  consilium-[0-9A-Za-z.+-]+-$target\.tar\.gz$"
    $line = Get-Content -LiteralPath (Get-ReleaseFile 'SHA256SUMS') | Where-Object { $_ -match $pattern } | Select-Object -First 1
    if (-not $line) { throw "$source/SHA256SUMS lists no binary for $target. Check the address." }
    $expected, $name = $line -split '  '
    $archive = Get-ReleaseFile $name
    $received = (Get-FileHash -Algorithm SHA256 -LiteralPath $archive).Hash.ToLowerInvariant()
    if ($received -ne $expected) {
      throw "Wrong checksum for ${name}: SHA256SUMS has $expected, but the download has $received. Nothing was installed."
    }
    $binary = Expand-Binary $archive
    $version = Get-Version $binary
    $installed = Join-Path $folder 'consilium.exe'
    Move-Binary $binary $installed
  } finally {
    Remove-Item -LiteralPath $scratch -Recurse -Force -ErrorAction SilentlyContinue
  }

  Write-Output "Installed $version as $installed"
  if (($env:PATH -split [IO.Path]::PathSeparator) -contains $folder) { return }
  if ($env:CONSILIUM_INSTALL_DIR) {
    Write-Output "Add $folder to your PATH."
  } else {
    Add-ToUserPath
    Write-Output 'It is now on your PATH. Terminals that were already open need a restart.'
  }
}
