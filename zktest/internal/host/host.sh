# The functions of the shell that looks after one ZooKeeper server.

# The shell ends when its input does, however the test process died, and takes
# the JVM and its files along. It sits out the signals of a terminal to do so.
trap '' INT HUP QUIT
trap exit TERM PIPE
trap 'trap "" TERM PIPE; stop; cd /; rm -rf "$dir"' EXIT
dir=$(mktemp -d "${TMPDIR:-/tmp}/zktest-XXXXXX") && cd "$dir" || exit
pid=

# locate sets classpath from an Apache distribution or Debian's packages.
locate() {
	command -v java || return
	script=$(command -v zkServer.sh)
	for home in "$ZOOKEEPER_HOME" "${script%/bin/*}"; do
		if [ -n "$home" ] && ls "$home"/lib/zookeeper-*.jar; then
			classpath="$home/lib/*"
			return
		fi
	done
	# zookeeper.jar names most of what it needs, but not all that TLS does.
	classpath=
	for jar in slf4j-simple slf4j-api zookeeper zookeeper-jute metrics-core snappy-java \
		netty-codec netty-resolver netty-transport-native-unix-common; do
		classpath=$classpath${classpath:+:}/usr/share/java/$jar.jar
	done
	ls /usr/share/java/zookeeper.jar
}

put() { mkdir -p "$(dirname "$1")" && printf "$2" >"$1"; }

start() {
	java -cp "$classpath" "$@" </dev/null >>server.log 2>&1 &
	pid=$!
}

stop() {
	[ -z "$pid" ] || { kill -KILL "$pid"; wait "$pid"; } 2>/dev/null
	pid=
}

signal() { kill "-$1" "$pid"; }

# On Linux the JVM's threads run on until one of them gets to see the signal.
freeze() {
	signal STOP || return
	while grep -qs '^State:.[RSD]' "/proc/$pid/status"; do :; done
}
