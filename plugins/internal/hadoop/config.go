// Package hadoop is HDFS as a storage, by its own protocol or by WebHDFS.
package hadoop

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/html/charset"
)

// Config holds Hadoop's properties.
type Config map[string]string

// LoadConfig reads the XML files at or below a path, in order of their names.
func LoadConfig(root string) (Config, error) {
	config := Config{}
	// /etc/hadoop/conf is usually a link, which a walk would not enter.
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	return config, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.EqualFold(filepath.Ext(path), ".xml") {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		var parsed struct {
			Properties []struct {
				Name  string `xml:"name"`
				Value string `xml:"value"`
			} `xml:"property"`
		}
		decoder := xml.NewDecoder(file)
		decoder.CharsetReader = charset.NewReaderLabel
		if err := decoder.Decode(&parsed); err != nil {
			return fmt.Errorf("%s is not Hadoop's XML: %w", path, err)
		}
		for _, p := range parsed.Properties {
			config[strings.TrimSpace(p.Name)] = p.Value
		}
		return nil
	})
}

var reference = regexp.MustCompile(`\$\{[^${}]+\}`)

// Get returns a property, with those that it names as ${name} filled in.
func (c Config) Get(name string) string {
	return strings.TrimSpace(reference.ReplaceAllStringFunc(c[name], func(ref string) string {
		return cmp.Or(strings.TrimSpace(c[ref[2:len(ref)-1]]), ref)
	}))
}

// Number takes the suffixes k, m and g.
func (c Config) Number(name string, fallback int64) (int64, error) {
	text := strings.ToLower(cmp.Or(c.Get(name), strconv.FormatInt(fallback, 10)))
	shift := 10 * (strings.IndexByte("kmg", text[len(text)-1]) + 1)
	digits := text
	if shift > 0 {
		digits = text[:len(text)-1]
	}
	n, err := strconv.ParseInt(digits, 10, 64-shift)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s must be a whole number, not %q", name, text)
	}
	return n << shift, nil
}

// duration takes a bare number for a count of units.
func (c Config) duration(name string, unit, fallback time.Duration) (time.Duration, error) {
	text := strings.ToLower(cmp.Or(c.Get(name), fallback.String()))
	if count, err := strconv.ParseUint(text, 10, 31); err == nil {
		return time.Duration(count) * unit, nil
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 {
		return 0, fmt.Errorf("%s must be a whole number, or a length of time such as 3s, not %q", name, text)
	}
	return length, nil
}

// IsNameService reports whether the configuration has the NameNodes of this name.
func (c Config) IsNameService(name string) bool {
	return c.Get("dfs.ha.namenodes."+name) != "" || c.Get("dfs.namenode.rpc-address."+name) != ""
}

// addresses lists a cluster's NameNodes; kind is rpc, http or https.
func (c Config) addresses(authority, kind, defaultPort string) ([]string, error) {
	key := "dfs.namenode." + kind + "-address." + authority
	if !c.IsNameService(authority) {
		if _, _, err := net.SplitHostPort(authority); err != nil {
			authority += ":" + defaultPort
		}
		return []string{authority}, nil
	}
	var found []string
	for id := range strings.SplitSeq(c.Get("dfs.ha.namenodes."+authority), ",") {
		name := strings.TrimSuffix(key+"."+strings.TrimSpace(id), ".")
		if c.Get(name) == "" {
			return nil, fmt.Errorf("name service %s lacks %s: add it", authority, name)
		}
		found = append(found, c.Get(name))
	}
	return found, nil
}

// settings are what both clients take from a Config.
type settings struct {
	// blockSize and replication are zero for the cluster's defaults.
	blockSize, replication int64
	umask                  fs.FileMode
	stall                  time.Duration
	// deadAfter is how long a NameNode goes on offering a DataNode that has died.
	deadAfter time.Duration
}

func (c Config) settings(defaultStall time.Duration) (s settings, err error) {
	number := func(name string, fallback int64) int64 {
		n, numberErr := c.Number(name, fallback)
		err = cmp.Or(err, numberErr)
		return n
	}
	duration := func(name string, unit, fallback time.Duration) time.Duration {
		length, durationErr := c.duration(name, unit, fallback)
		err = cmp.Or(err, durationErr)
		return length
	}
	s.blockSize, s.replication = number("dfs.blocksize", number("dfs.block.size", 0)), number("dfs.replication", 0)
	s.stall = cmp.Or(duration("dfs.client.socket-timeout", time.Millisecond, 0), defaultStall)
	// Two rechecks and ten heartbeats make a node dead, and the next recheck, up to five seconds late, notices.
	s.deadAfter = 3*duration("dfs.namenode.heartbeat.recheck-interval", time.Millisecond, 5*time.Minute) +
		10*duration("dfs.heartbeat.interval", time.Second, 3*time.Second) + 5*time.Second
	umask, umaskErr := strconv.ParseUint(cmp.Or(c.Get("fs.permissions.umask-mode"), "022"), 8, 9)
	if s.umask = fs.FileMode(umask); umaskErr != nil {
		err = fmt.Errorf("fs.permissions.umask-mode must be octal, such as 022: %w", umaskErr)
	}
	return s, err
}
