package cli

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/dray-sync/dray/messages"
)

// dataxLines prints the lines of DataX's output that users' scripts look for.
type dataxLines struct {
	out   io.Writer
	jobID string

	// The counts at the last progress line, for the speed since.
	lastTime time.Time
	last     messages.Counts
}

// log has the layout of DataX's log, since scripts cut its lines by field.
func (d *dataxLines) log(level, source, format string, args ...any) {
	fmt.Fprintf(d.out, "%s [job-%d] %-5s %s - %s\n",
		time.Now().Format("2006-01-02 15:04:05.000"), d.id(), level, source, fmt.Sprintf(format, args...))
}

// id is 0 where no job id was given, as in DataX's standalone mode.
func (d *dataxLines) id() int64 {
	id, _ := strconv.ParseInt(d.jobID, 10, 64)
	return max(id, 0)
}

func (d *dataxLines) progress(s messages.Status) {
	c, seconds := s.Counts, max(time.Since(d.lastTime).Seconds(), 1)
	d.log("INFO", "StandAloneJobContainerCommunicator",
		"Total %d records, %d bytes | Speed %s/s, %d records/s | Error %d records, %d bytes | "+
			" All Task WaitWriterTime %.3fs |  All Task WaitReaderTime %.3fs | Percentage %.2f%%",
		c.Read, c.Bytes, size(float64(max(c.Bytes-d.last.Bytes, 0))/seconds), int64(float64(max(c.Read-d.last.Read, 0))/seconds),
		c.Dirty, c.DirtyBytes, s.Waits.ForWriter.Seconds(), s.Waits.ForReader.Seconds(), 100*s.Progress)
	d.lastTime, d.last = time.Now(), c
}

func (d *dataxLines) dirtyRow(row messages.DirtyRow) {
	d.log("ERROR", "StdoutPluginCollector", "脏数据: ")
	_ = printJSON(d.out, row)
}

func (d *dataxLines) failure(s messages.Status) {
	d.log("ERROR", "Engine", "\n\n经DataX智能分析,该任务最可能的错误原因是:\n%s", printable(s.Error))
}

func (d *dataxLines) success(s messages.Status, started time.Time) {
	ended := time.Now()
	seconds, c := int64(ended.Sub(started).Seconds()), s.Counts
	d.log("INFO", "JobContainer", "DataX jobId [%d] completed successfully.", d.id())
	d.lastTime, d.last = started, messages.Counts{}
	d.progress(s)
	d.log("INFO", "JobContainer", "")
	for _, line := range [][2]string{
		{"任务启动时刻", started.Format(time.DateTime)},
		{"任务结束时刻", ended.Format(time.DateTime)},
		{"任务总计耗时", fmt.Sprintf("%ds", seconds)},
		{"任务平均流量", size(float64(c.Bytes/max(seconds, 1))) + "/s"},
		{"记录写入速度", fmt.Sprintf("%drec/s", c.Read/max(seconds, 1))},
		{"读出记录总数", fmt.Sprint(c.Read - c.Filtered)},
		{"读写失败总数", fmt.Sprint(c.Dirty)},
	} {
		fmt.Fprintf(d.out, "%-26s: %19s\n", line[0], line[1])
	}
	fmt.Fprintln(d.out)
	if c.Transformed+c.TransformFailed > 0 {
		for i, count := range []int64{c.Transformed, c.TransformFailed, c.Filtered} {
			fmt.Fprintf(d.out, "%-26s: %19d\n", "Transformer"+[...]string{"成功", "失败", "过滤"}[i]+"记录总数", count)
		}
	}
}
