package hooks

import (
	"context"

	"github.com/dray-sync/dray/engine"
	"github.com/dray-sync/dray/messages"
)

// Announcer publishes on the fleet's NATS.
type Announcer func(context.Context, messages.Announcement) error

// Types returns the types of hook. fleet is nil where Dray runs alone.
func Types(databases []engine.Database, fleet Announcer) []engine.Plugin[engine.Hook] {
	return []engine.Plugin[engine.Hook]{
		{Name: "hive", Summary: "Adds the partitions that the run wrote to a Hive table.", Systems: []string{"hive"},
			New: func() engine.Hook { return &hiveHook{} }},
		{Name: "http", Summary: "Calls a URL.", New: func() engine.Hook { return &httpHook{} }},
		{Name: "dingtalk", Summary: "Posts a message to a DingTalk group.",
			New: func() engine.Hook { return &signedChatHook{chatHook: chatHook{service: dingTalk()}} }},
		{Name: "feishu", Summary: "Posts a message to a Feishu or Lark group.",
			New: func() engine.Hook { return &signedChatHook{chatHook: chatHook{service: feishu()}} }},
		{Name: "wecom", Summary: "Posts a message to a WeCom group.",
			New: func() engine.Hook { return &chatHook{service: weCom()} }},
		{Name: "slack", Summary: "Posts a message to a Slack channel.",
			New: func() engine.Hook { return &chatHook{service: slack()} }},
		{Name: "email", Summary: "Sends an e-mail.", New: func() engine.Hook { return &emailHook{} }},
		{Name: "nats", Summary: "Publishes the outcome on a subject.", New: func() engine.Hook { return &natsHook{fleet: fleet} }},
		{Name: "sql", Summary: "Runs statements on a database, or on Hive.", New: func() engine.Hook { return &sqlHook{databases: databases} }},
	}
}
