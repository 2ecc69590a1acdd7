package node

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/kubelet/util/ioutils"
	"k8s.io/kubernetes/pkg/probe"
	httpprobe "k8s.io/kubernetes/pkg/probe/http"
	"k8s.io/utils/ptr"

	"muster.dev/muster/internal/local/profile"
)

// prober checks one run of a container.
type prober struct {
	realContainer
	container *corev1.Container
	address   string
}

// runs reports whether there is a probe that a local node can run.
func runs(spec *corev1.Probe) bool { return spec != nil && !profile.AimsAtLoopback(spec) }

// verdicts yields a probe's result each time that it reaches its success or failure threshold, until ctx ends.
// It yields nothing for a probe that is not run.
func (p prober) verdicts(ctx context.Context, spec *corev1.Probe) iter.Seq[error] {
	return func(yield func(failure error) bool) {
		if !runs(spec) {
			return
		}
		sleep(ctx, seconds(int64(spec.InitialDelaySeconds)))
		var successes, failures int32
		for ctx.Err() == nil {
			next := time.Now().Add(seconds(int64(spec.PeriodSeconds)))
			failure := p.probe(ctx, spec)
			if failure == nil {
				successes++
				failures = 0
			} else {
				successes = 0
				failures++
			}
			reached := successes == spec.SuccessThreshold || failures == spec.FailureThreshold
			if reached && ctx.Err() == nil && !yield(failure) {
				return
			}
			sleep(ctx, time.Until(next))
		}
	}
}

func (p prober) probe(ctx context.Context, spec *corev1.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, seconds(int64(spec.TimeoutSeconds)))
	defer cancel()
	switch {
	case spec.Exec != nil:
		return p.run(ctx, spec.Exec.Command)
	case spec.HTTPGet != nil:
		return p.get(ctx, spec.HTTPGet)
	case spec.GRPC != nil:
		return p.checkHealth(ctx, spec.GRPC)
	}
	port, err := probe.ResolveContainerPort(spec.TCPSocket.Port, p.container)
	if err != nil {
		return err
	}
	conn, err := p.dial(ctx, net.JoinHostPort(cmp.Or(spec.TCPSocket.Host, p.address), fmt.Sprint(port)))
	if err != nil {
		return err
	}
	return conn.Close()
}

// hook runs a lifecycle hook.
func (p prober) hook(ctx context.Context, h *corev1.LifecycleHandler) error {
	switch {
	case h == nil:
		return nil
	case h.Exec != nil:
		return p.run(ctx, h.Exec.Command)
	case h.HTTPGet != nil:
		return p.get(ctx, h.HTTPGet)
	case h.Sleep != nil:
		sleep(ctx, seconds(h.Sleep.Seconds))
	}
	return nil
}

func (p prober) run(ctx context.Context, argv []string) error {
	var out, errOut strings.Builder
	code, err := p.exec(ctx, argv, streams{
		out: discarding{Writer: ioutils.LimitWriter(&out, maxMessage)},
		err: discarding{Writer: ioutils.LimitWriter(&errOut, maxMessage)},
	})
	if err == nil && code != 0 {
		return fmt.Errorf("exit code %d: %s", code, strings.TrimSpace(out.String()+errOut.String()))
	}
	return err
}

// discarding drops what its writer does not take, so that a talkative command can finish.
type discarding struct{ io.Writer }

func (d discarding) Write(data []byte) (int, error) {
	_, _ = d.Writer.Write(data)
	return len(data), nil
}

func (p prober) get(ctx context.Context, action *corev1.HTTPGetAction) error {
	request, err := httpprobe.NewRequestForHTTPGetAction(action, p.container, p.address, "probe")
	if err != nil {
		return err
	}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return p.dial(ctx, address) }
	client := &http.Client{CheckRedirect: httpprobe.RedirectChecker(false), Transport: &http.Transport{
		DialContext:       dial,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
	}}
	result, message, err := httpprobe.DoHTTPProbe(request.WithContext(ctx), client)
	if err == nil && result == probe.Failure {
		return errors.New(message)
	}
	return err
}

func (p prober) checkHealth(ctx context.Context, action *corev1.GRPCAction) error {
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(p.address, fmt.Sprint(action.Port)),
		grpc.WithContextDialer(p.dial), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	request := &health.HealthCheckRequest{Service: ptr.Deref(action.Service, "")}
	reply, err := health.NewHealthClient(conn).Check(ctx, request)
	if err == nil && reply.Status != health.HealthCheckResponse_SERVING {
		return fmt.Errorf("the service is %s", reply.Status)
	}
	return err
}
