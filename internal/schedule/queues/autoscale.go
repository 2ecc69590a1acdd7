package queues

import (
	"strconv"
	"strings"
	"time"
)

// DefaultNodeDeadline is as long as both autoscalers wait for a node.
const DefaultNodeDeadline = 15 * time.Minute

func (q *Queue) readAutoscale(annotations map[string]string) {
	text, isSet := annotations[AutoscaleAnnotation]
	if !isSet {
		return
	}
	autoscales, err := strconv.ParseBool(strings.TrimSpace(text))
	q.Autoscales = autoscales
	if err != nil {
		q.report("%s is %q, and not true or false, so no gang asks for nodes", AutoscaleAnnotation, text)
	}
}

func (q *Queue) readNodeDeadline(annotations map[string]string) {
	text, isSet := annotations[NodeDeadlineAnnotation]
	if !isSet {
		return
	}
	duration, err := time.ParseDuration(strings.TrimSpace(text))
	q.nodeDeadline = min(duration, forEver)
	if err != nil || duration < time.Second {
		q.report("%s is %q, and not a duration of 1s or more, so 15m applies", NodeDeadlineAnnotation, text)
		q.nodeDeadline = 0
	}
}

// NodeDeadline is how long a gang waits for the nodes that it has asked for.
func (i Inherited) NodeDeadline() time.Duration {
	if i.nodeDeadline == 0 {
		return DefaultNodeDeadline
	}
	return i.nodeDeadline
}
