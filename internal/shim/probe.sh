# shellcheck shell=bash
echo "kpssh-arch=$(uname -m)"
echo "kpssh-cpus=$(getconf _NPROCESSORS_ONLN)"
if [[ -r /proc/meminfo ]]; then
  awk '$1 == "MemTotal:" { print "kpssh-memory-kib=" $2 }' /proc/meminfo
else
  echo "kpssh-memory-kib=$(($(getconf _PHYS_PAGES) * $(getconf PAGE_SIZE) / 1024))"
fi
if systemctl is-active --quiet kubelet 2>/dev/null || pgrep -x kubelet >/dev/null 2>&1; then
  echo "kpssh-kubelet=running"
  # The rest of a command line may be secret.
  pgrep -ax kubelet 2>/dev/null | sed -n 's,.*--provider-id[= ]\(kpssh://[^ ]*\).*,kpssh-provider-id=\1,p' || true
else
  echo "kpssh-kubelet=stopped"
fi
