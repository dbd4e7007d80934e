# Runs on a host as `/bin/sh -c TEXT sh ACTION`, to make or remove the helper's folder.
#
# It passes through the login shell, which may be csh or fish. So its lines are joined into one, and
# none but a comment may have a backslash or an exclamation mark.
say() { echo "longpole: $*"; }
remove() { [ -d "$1" ] && [ -O "$1" ] && { [ -h "$1" ] || { rm -f "$1"/longpole-remote "$1"/*longpole*.so*; rmdir "$1"; }; }; }
cd || exit
[ "$1" = install ] || { remove "$2"; [ -d "$2" ] && exit 1; exit 0; }

# First the facts, from which the controller decides. Nothing is written before it answers.
echo
[ "${SSH_ORIGINAL_COMMAND+set}" ] && say forced
[ -t 0 ] && say terminal
say system "$(uname -sm)"
say shell "${SHELL##*/}"
/bin/sh -c 'exec /bin/sh -c "[ x$SHLVL = $1 ]"' sh 'x$SHLVL' || say sh_counts_exec
for each in .longpole-*-*-*; do [ -d "$each" ] && say "$([ "$(find "$each" -prune -mtime +1)" ] && echo old || echo folder)" "$each"; done
say ready
read -r folder stale || exit 0

for each in $stale; do remove "$each"; done
refuse() { remove "$folder"; say refused "$1"; exit 0; }
trap 'remove "$folder"; exit 1' HUP PIPE TERM XFSZ
umask 077
[ "$HOME" ] && mkdir "$folder" || refuse unwritable
helper=$HOME/$folder/longpole-remote
cat >"$helper" && chmod 700 "$helper" || refuse full
verdict=$("$helper" install 2>&1)
case $? in 0) ;; 1) refuse "$verdict" ;; 126) refuse noexec ;; *) refuse unrunnable ;; esac
[ "$verdict" = "longpole-remote ok" ] || refuse unrunnable
# Ansible needs room there for its modules.
df -Pk "$folder" | { read -r _; read -r _ _ _ free _; [ "${free:-4096}" -ge 4096 ]; } || refuse full
say installed
