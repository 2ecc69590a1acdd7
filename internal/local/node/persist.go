package node

import (
	"context"
	"time"

	"k8s.io/klog/v2"
)

const (
	retryDelay        = time.Second
	longestRetryDelay = 30 * time.Second
)

// persist does some work, and repeats it in the background until it succeeds or ctx ends. It is for work that a watch
// asks for, since no watch asks again after an outage of the API server has made it fail.
func persist(ctx context.Context, failure string, work func() error) {
	var try func(delay time.Duration)
	try = func(delay time.Duration) {
		err := work()
		if err == nil || ctx.Err() != nil {
			return
		}
		klog.ErrorS(err, failure)
		time.AfterFunc(delay, func() { try(min(2*delay, longestRetryDelay)) })
	}
	try(retryDelay)
}
