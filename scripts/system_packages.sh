#!/usr/bin/env bash
# Installs the system packages that the demo and the tests need, or names them if it may not.
set -euo pipefail
python=$1
version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
libraries=$(PATH=$PATH:/sbin ldconfig -p)

missing=()
command -v g++ >/dev/null || missing+=(g++)
command -v cmake >/dev/null || missing+=(cmake)
"$python" -c 'import ensurepip' 2>/dev/null || missing+=("python$version-venv")
headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
[ -f "$headers/Python.h" ] || missing+=("python$version-dev")
compgen -G '/usr/lib*/dri/swrast_dri.so' >/dev/null || compgen -G '/usr/lib/*/dri/swrast_dri.so' >/dev/null ||
  missing+=(libgl1-mesa-dri)
while read -r library package; do
  [[ $libraries == *"$library "* ]] || missing+=("$package")
done <<END
libEGL.so.1 libegl1
libEGL_mesa.so.0 libegl-mesa0
libGL.so.1 libgl1
libX11.so.6 libx11-6
libXext.so.6 libxext6
libXrender.so.1 libxrender1
libatomic.so.1 libatomic1
END
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo -n "${as_root[@]}")
if ! "${as_root[@]}" apt-get --version >/dev/null 2>&1; then
  echo "Missing system packages. On Debian or Ubuntu: sudo apt-get install ${missing[*]}" >&2
  exit 1
fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
