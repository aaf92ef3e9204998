# Becomes the program in its arguments, and leaves behind a watcher of the lifeline on stdin: a pipe that
# only the supervisor holds open. However the supervisor ends, the pipe closes and the watcher kills the session.

kill_session() {
    read -r watcher _ </proc/self/stat || return
    for file in /proc/[0-9]*/stat; do
        read -r stat <"$file" || continue
        set -- ${stat##*) } # state, parent, process group, session
        if [ "$4" = $$ ] && [ "${stat%% *}" != "$watcher" ]; then kill -KILL "${stat%% *}"; fi
    done
}

exec 3<&0 </dev/null
(
    trap '' HUP INT TERM
    read -r _ <&3
    kill_session # Ray's workers have process groups of their own
    kill_session # those that were being started meanwhile
    kill -KILL 0
) >/dev/null 2>&1 &
exec "$@" 3<&-
