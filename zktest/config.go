package zktest

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/zkrecipes/zkrecipes/zktest/internal/host"
	"github.com/zkrecipes/zkrecipes/zktest/internal/protocol"
)

const dataDir = "./data"

// Apache's distribution logs with Logback, by default at the debug level.
const logbackXML = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d %level %logger{0} - %msg%n</pattern></encoder>
  </appender>
  <root level="warn"><appender-ref ref="out"/></root>
</configuration>`

// configure writes the server's configuration. peers has its "server.N" lines.
func (s *Server) configure(peers map[string]string) error {
	set := s.ensemble.settings
	config := map[string]string{
		"dataDir":                dataDir,
		"tickTime":               strconv.FormatInt(set.tick.Milliseconds(), 10),
		"initLimit":              set.ticks(10 * time.Second),
		"syncLimit":              set.ticks(15 * time.Second), // a cut-off server outlasts a 10 s session
		"maxSessionTimeout":      "3600000",
		"maxClientCnxns":         "0",
		"admin.enableServer":     "false",
		"4lw.commands.whitelist": "*",
	}
	if !set.fullStrength {
		config["forceSync"], config["preAllocSize"] = "no", "1024"
	}
	if set.snapshotControl {
		config["snapCount"] = "1000"
		config["snapshotSizeFactor"] = "-1" // a follower that lags by over 500 transactions gets a snapshot, not the log
	}
	files := map[string][]byte{"logback.xml": []byte(logbackXML)}
	if err := set.sasl.addTo(files); err != nil {
		return err
	}
	portKey := "clientPort"
	if security := s.ensemble.security; security != nil {
		portKey = "secureClientPort"
		security.addTo(config, files)
	}
	config[portKey], config[portKey+"Address"] = strconv.Itoa(s.host.Client.Port), s.host.BindIP
	maps.Copy(config, peers)
	maps.Copy(config, set.config)
	for key, value := range config {
		files["zoo.cfg"] = fmt.Appendf(files["zoo.cfg"], "%s=%s\n", key, value)
	}
	for name, data := range files {
		if err := s.host.WriteFile(name, data); err != nil {
			return err
		}
	}
	return nil
}

// jvm is a real server's process.
type jvm struct {
	*host.Host
	server *Server
}

func (j jvm) Start() error {
	set := j.server.ensemble.settings
	args := set.javaArgs()
	if set.snapshotControl {
		agent := fmt.Sprintf("-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=%s:%d", j.BindIP, j.Debug.Port)
		args = slices.Insert(args, 0, agent)
	}
	return j.Host.Start(args...)
}

func (j jvm) Dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", j.Client.Addr)
}

func (j jvm) Format() error {
	if err := j.Remove(dataDir); err != nil {
		return err
	}
	if sequences := j.server.ensemble.settings.sequences; len(sequences) > 0 {
		if err := j.WriteFile(dataDir+"/version-2/snapshot.0", protocol.Snapshot(sequences)); err != nil {
			return err
		}
	}
	return j.WriteFile(dataDir+"/myid", []byte(strconv.Itoa(j.server.id)))
}

// ticks returns at least d, in ticks.
func (s *settings) ticks(d time.Duration) string {
	return strconv.Itoa(max(5, int((d+s.tick-1)/s.tick)))
}

func (s *settings) javaArgs() []string {
	args := []string{"-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}
	if s.fullStrength {
		args = []string{"-Xms2g", "-Xmx2g"}
	}
	properties := map[string]string{
		"logback.configurationFile":              "logback.xml",
		"org.slf4j.simpleLogger.defaultLogLevel": "warn",
		"zookeeper.jmx.log4j.disable":            "true",
		// A server that was cut off would otherwise back off for up to a minute.
		"zookeeper.fastleader.maxNotificationInterval": "400",
	}
	if s.sasl.offered() {
		properties["zookeeper.fips-mode"] = "false" // on by default in recent servers, where it disables DIGEST-MD5
	}
	maps.Copy(properties, s.properties)
	s.sasl.addProperties(properties)
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		args = append(args, "-D"+key+"="+properties[key])
	}
	// A killed JVM would leave its performance counters' file behind.
	return append(args, "-XX:-UsePerfData", "org.apache.zookeeper.server.quorum.QuorumPeerMain", "./zoo.cfg")
}
