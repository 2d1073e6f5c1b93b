// Package hadoop starts real HDFS clusters, a KDC and HiveServer2 on loopback.
// The folder also has their launchers, and the Maven file of their jars.
package hadoop

import (
	"bytes"
	"embed"
	"encoding/xml"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dray-sync/dray/internal/testserver"
)

//go:embed *.java
var launchers embed.FS

// Zone is that of every JVM, which is not UTC so that a confusion of zones shows.
const Zone = "Asia/Shanghai"

const logging = `log4j.rootLogger=WARN,file
log4j.appender.file=org.apache.log4j.FileAppender
log4j.appender.file.File=server.log
log4j.appender.file.layout=org.apache.log4j.SimpleLayout
`

// jvm is a daemon that runs a launcher.
type jvm struct {
	*testserver.Daemon
	jdk, classPath string
}

func newJVM(jars ...string) (*jvm, error) {
	jdk, err := testserver.Installed("jdk-8")
	if err != nil {
		return nil, err
	}
	j := &jvm{Daemon: testserver.NewDaemon(), jdk: jdk}
	j.Write("conf/log4j.properties", logging)
	j.classPath = strings.Join(append([]string{j.Path("conf")}, jars...), string(filepath.ListSeparator))
	return j, nil
}

func run(env []string, args ...string) error {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(cmd.Environ(), env...)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", args[0], err, output)
	}
	return nil
}

func (j *jvm) tool(name string) string { return filepath.Join(j.jdk, "bin", name) }

func (j *jvm) java(kdc *KDC, args ...string) []string {
	command := []string{j.tool("java"), "-cp", j.classPath, "-Duser.timezone=" + Zone, "-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true"}
	if kdc != nil {
		command = append(command, "-Djava.security.krb5.conf="+kdc.Config)
	}
	return append(command, args...)
}

// writeSource puts a class's source on the class path, and returns its path.
func (j *jvm) writeSource(class string) string {
	source, err := launchers.ReadFile(class + ".java")
	j.Check(err)
	return j.Write("conf/"+class+".java", string(source))
}

func (j *jvm) compile(classes ...string) {
	command := []string{j.tool("javac"), "-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-cp", j.classPath}
	for _, class := range classes {
		command = append(command, j.writeSource(class))
	}
	j.Check(run(nil, command...))
}

// keyStore makes a key for localhost, whose password is its file's name, and returns it and its certificate.
func (j *jvm) keyStore() (store, certificate string) {
	store, certificate = j.Path("keystore"), j.Path("certificate.pem")
	shared := []string{j.tool("keytool"), "-keystore", store, "-storepass", "keystore", "-alias", "server"}
	j.Check(run(nil, append(shared, "-genkeypair", "-keypass", "keystore", "-keyalg", "RSA", "-dname", "CN=localhost", "-ext", "SAN=dns:localhost,ip:127.0.0.1")...))
	j.Check(run(nil, append(shared, "-exportcert", "-rfc", "-file", certificate)...))
	return store, certificate
}

func (j *jvm) writeSite(name string, properties map[string]string) {
	var text bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		text.WriteString("<property><name>" + key + "</name><value>")
		j.Check(xml.EscapeText(&text, []byte(properties[key])))
		text.WriteString("</value></property>\n")
	}
	j.Write(name, "<?xml version=\"1.0\"?>\n<configuration>\n"+text.String()+"</configuration>\n")
}
