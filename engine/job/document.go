package job

// document is a job file, apart from the plugins' parameters. A key without
// help is one that DataX knows and Dray has no use for.
type document struct {
	Job    jobSection    `json:"job" opts:"required" help:"The job: its setting and content."`
	Core   coreSection   `json:"core"`
	Common commonSection `json:"common"`
	Entry  raw           `json:"entry"`
}

type jobSection struct {
	Name    string         `json:"name" opts:"usual" help:"The name in logs and summaries. By default, the file's name without its extension."`
	Setting settingSection `json:"setting"`
	Content []raw          `json:"content" opts:"required" help:"Objects with a reader, a writer and perhaps a list of transformers. Only the first runs, unless setting.allContent is set."`
	Hooks   []raw          `json:"hooks" help:"What follows the run, in order. Each is an object with a type: hive, http, dingtalk, feishu, wecom, slack, email, nats or sql."`
	// The next three are decoded before the rest, which depends on them.
	Schedule    raw `json:"schedule"`
	Triggers    raw `json:"triggers"`
	Variables   raw `json:"variables"`
	PreHandler  raw `json:"preHandler"`
	PostHandler raw `json:"postHandler"`
	JobInfo     raw `json:"jobInfo"`
}

type contentEntry struct {
	Reader      pluginEntry `json:"reader" opts:"required" help:"It names the plugin that reads."`
	Writer      pluginEntry `json:"writer" opts:"required" help:"It names the plugin that writes."`
	Transformer []raw       `json:"transformer"`
}

type pluginEntry struct {
	Name      string `json:"name" opts:"required" help:"'dray plugins' lists the names."`
	Parameter raw    `json:"parameter"`
}

type settingSection struct {
	Speed struct {
		Channel *int  `json:"channel" opts:"blank,usual" help:"The most tasks in flight at once, across the fleet. At most 1,024."`
		Byte    int64 `json:"byte" opts:"blank" help:"Bytes a second for the whole job. With a per-channel limit under core, it sets the number of channels instead of 'channel'."`
		Record  int64 `json:"record" opts:"blank" help:"Rows a second for the whole job, likewise."`
		Fixed   bool  `json:"fixed" help:"Keeps a load into a database at 'channel' tasks, even where fewer are faster."`
	} `json:"speed"`
	ErrorLimit struct {
		Record     *int64   `json:"record" opts:"blank,usual" help:"The run fails with more dirty rows than this. It disables 'percentage'."`
		Percentage *float64 `json:"percentage" opts:"blank" help:"The run fails if a larger share of the rows is dirty; from 0 to 1."`
	} `json:"errorLimit" opts:"lenient"`
	DryRun bool   `json:"dryRun" help:"Check and plan the job, but move nothing."`
	Group  string `json:"group" default:"default" help:"The group of executors that runs the job."`
	Retry  struct {
		Attempts      *int   `json:"attempts" help:"How often a task is tried when it meets a passing fault. By default 3."`
		WaitForServer string `json:"waitForServer" opts:"blank" help:"How long a server that is away or full is waited for, which spends no attempt. By default 10m, or 0 if the job sets attempts."`
	} `json:"retry"`
	Timeout      string         `json:"timeout" opts:"blank" help:"The longest that one attempt at a task may take, and each other phase, such as planning or postSql. As 90s or 2h."`
	StallTimeout string         `json:"stallTimeout" opts:"blank" default:"1h" help:"An attempt that moves no row for this long is ended, as by a passing fault. So is another phase whose server is silent."`
	KeyVersion   string         `json:"keyVersion" opts:"blank" help:"The DataX key that decrypts the keys written with a leading *, such as *password."`
	AllContent   bool           `json:"allContent" help:"Runs every content entry, each in a run of its own."`
	KeepAsText   []string       `json:"keepAsText" opts:"single" help:"Names for which ${name} and $name are text, and no variables that lack a value."`
	Verify       *verifySection `json:"verify" help:"Compares source and target after the commit, and before the hooks."`
}

type coreSection struct {
	Transport struct {
		Channel struct {
			Speed struct {
				Byte   int64 `json:"byte" opts:"blank" help:"Bytes a second for each channel."`
				Record int64 `json:"record" opts:"blank" help:"Rows a second for each channel."`
				// Widely copied jobs put a channel count here, where DataX never looks.
				Channel raw `json:"channel"`
			} `json:"speed"`
			ByteCapacity        int `json:"byteCapacity" default:"67108864" help:"A larger row is dirty. At most 1 GiB."`
			Capacity            raw `json:"capacity"`
			Class               raw `json:"class"`
			FlowControlInterval raw `json:"flowControlInterval"`
		} `json:"channel"`
		Exchanger raw `json:"exchanger"`
	} `json:"transport"`
	Container struct {
		Task struct {
			FailOver struct {
				MaxRetryTimes       *int  `json:"maxRetryTimes" help:"DataX's name for setting.retry.attempts."`
				RetryIntervalInMsec int64 `json:"retryIntervalInMsec" default:"1000" help:"The wait before a task's second attempt. It doubles with each further one, up to a minute."`
				MaxWaitInMsec       raw   `json:"maxWaitInMsec"`
			} `json:"failOver"`
		} `json:"task"`
		Job       raw `json:"job"`
		TaskGroup raw `json:"taskGroup"`
		Trace     raw `json:"trace"`
		Model     raw `json:"model"`
	} `json:"container"`
	Statistics struct {
		Collector struct {
			Plugin struct {
				MaxDirtyNumber int `json:"maxDirtyNumber" default:"10" help:"How many dirty rows are printed; -1 prints all that were kept."`
				TaskClass      raw `json:"taskClass"`
			} `json:"plugin"`
		} `json:"collector"`
	} `json:"statistics"`
	DataXServer raw `json:"dataXServer"`
}

type commonSection struct {
	Column struct {
		DatetimeFormat string   `json:"datetimeFormat" opts:"blank" help:"Java pattern for timestamps as text. By default yyyy-MM-dd HH:mm:ss and any fraction."`
		DateFormat     string   `json:"dateFormat" opts:"blank" help:"Java pattern for dates as text. By default yyyy-MM-dd."`
		TimeFormat     string   `json:"timeFormat" opts:"blank" help:"Java pattern for times as text. By default HH:mm:ss and any fraction."`
		ExtraFormats   []string `json:"extraFormats" opts:"single" default:"yyyyMMdd" help:"More patterns to try when text becomes a date."`
		TimeZone       string   `json:"timeZone" opts:"blank,usual" help:"The zone between instants and wall clocks. By default the database session's, else the submitter's."`
		Encoding       string   `json:"encoding" default:"utf-8" help:"The encoding between text and bytes."`
	} `json:"column"`
}

// inUsualForm gives a file a job section, whose content and hooks are lists. Addax has one object as content.
func inUsualForm(root *node) *node {
	root = withJobSection(root)
	section := root.member("job")
	for _, name := range []string{"content", "hooks"} {
		only := section.member(name)
		if only != nil && only.kind == objectNode {
			list := section.implied(name, listNode, "")
			list.items = []*node{only}
			section.set(name, list)
		}
	}
	return root
}

// withJobSection wraps a file that has content or setting at its top.
func withJobSection(root *node) *node {
	if root.member("job") != nil || root.member("content") == nil && root.member("setting") == nil && root.member("hooks") == nil {
		return root
	}
	wrapped := &node{kind: objectNode, file: root.file, line: root.line}
	section := *wrapped
	for _, name := range root.keys {
		if name == "core" || name == "common" || name == "entry" {
			wrapped.set(name, root.members[name])
		} else {
			section.set(name, root.members[name])
		}
	}
	wrapped.set("job", &section)
	return wrapped
}

// addDefaults gives a job the keys that it lacks, and puts the hooks of the defaults after its own.
func addDefaults(root, defaults *node) {
	own, more := root.member("job").member("hooks"), defaults.member("job").member("hooks")
	if own != nil && more != nil && own.kind == listNode && more.kind == listNode {
		own.items = append(own.items, more.items...)
	}
	fillIn(root, defaults)
}

// fillIn gives n, leaf by leaf, what it lacks and defaults has.
func fillIn(n, defaults *node) {
	for _, name := range defaults.keys {
		own, fallback := n.member(name), defaults.member(name)
		switch {
		case fallback == nil || name == "content" || name == "name":
		case own == nil:
			n.set(name, fallback)
		// A default record limit would silently disable the job's own percentage.
		case own.kind == objectNode && fallback.kind == objectNode && name != "errorLimit":
			fillIn(own, fallback)
		}
	}
}
