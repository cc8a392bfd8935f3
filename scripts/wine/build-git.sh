#!/bin/sh
# Runs in the Debian root. Git for Windows is in no package registry, so this builds git.exe from Debian's source.
# It has no shell, and so fires no hook.
set -eu
cd /usr/src/git
# Git 2.47 reads the name of each pipe, and under Wine a pipe may have none.
sed -i 's/-DDETECT_MSYS_TTY//' config.mak.uname
# Without a precompiled header, most of the time goes into reading windows.h for each file.
cat >config.mak <<'END'
git-compat-util.h.gch: ; $(CC) $(ALL_CFLAGS) git-compat-util.h -o draft.gch && mv draft.gch $@
END
for target in git-compat-util.h.gch git.exe; do
  make -s -j"$(nproc)" "$target" uname_S=MINGW uname_M=x86_64 MSYSTEM=MINGW64 \
    CC=x86_64-w64-mingw32-gcc AR=x86_64-w64-mingw32-ar RC='x86_64-w64-mingw32-windres -O coff' \
    CFLAGS='-O0 -w' LDFLAGS='-static -s' USE_LIBPCRE= USE_NED_ALLOCATOR= \
    NO_CURL=1 NO_OPENSSL=1 NO_GETTEXT=1 NO_EXPAT=1 NO_ICONV=1 NO_PERL=1
done
install -D git.exe /wine/drive_c/git/mingw64/bin/git.exe
mkdir -p /wine/drive_c/git/mingw64/share/git-core/templates
