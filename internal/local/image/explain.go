package image

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"muster.dev/muster/internal/local/profile"
)

// statusOf returns the status with which a registry has refused, or 0.
func statusOf(err error) int {
	if refusal, is := errors.AsType[*transport.Error](err); is {
		return refusal.StatusCode
	}
	return 0
}

func denied(err error) bool {
	return statusOf(err) == http.StatusUnauthorized || statusOf(err) == http.StatusForbidden
}

func notFound(err error) bool { return statusOf(err) == http.StatusNotFound }

func unreachable(err error) bool {
	timeout, is := errors.AsType[net.Error](err)
	timedOut := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, errStalled) || (is && timeout.Timeout())
	return timedOut || isA[*net.OpError](err)
}

// unavailable reports whether a registry has given no verdict on an image.
func unavailable(err error) bool {
	status := statusOf(err)
	overloaded := status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	// A network that wants a login first answers for every host, with its own certificate.
	return overloaded || unreachable(err) || isA[*tls.CertificateVerificationError](err)
}

// worthRetrying reports whether a failed download is neither the disk's fault nor a registry's refusal.
func worthRetrying(err error) bool {
	return !isA[*fs.PathError](err) && (statusOf(err) == 0 || unavailable(err))
}

func isA[E error](err error) bool {
	_, is := errors.AsType[E](err)
	return is
}

func (s *Store) explainPull(name reference.Named, err error) profile.ImageError {
	cause, remedy := s.causeOf(name, err)
	if failure, is := errors.AsType[accessError](err); is {
		cause = strings.Join(append([]string{cause}, failure.clauses()...), "; ")
	}
	explained := profile.ImageError{
		Reason:  profile.ReasonImagePull,
		Problem: fmt.Sprintf("cannot pull %s: %s", reference.FamiliarString(name), cause),
		Remedy:  remedy,
	}
	if errors.Is(err, errNeverPull) {
		explained.Reason = profile.ReasonImageNeverPull
	}
	return explained
}

func (s *Store) causeOf(name reference.Named, err error) (cause, remedy string) {
	loadRemedy := " If you built it here, save it to a file and pass --load-image FILE."
	passwordRemedy := "Check the name, and that imagePullSecrets or 'docker login' give a valid password."
	if s.options.WithoutPods {
		loadRemedy = ""
		passwordRemedy = "Check the name, and that 'docker login' gives a valid password."
	}
	host := reference.Domain(name)
	switch {
	case errors.Is(err, errNeverPull):
		return err.Error(), strings.TrimSpace(loadRemedy)
	case notFound(err):
		return fmt.Sprintf("%s has no such tag or digest (%v)", host, err), "Check the name." + loadRemedy
	case denied(err):
		cause = fmt.Sprintf("%s gives no access to it, or has no such repository (%v)", host, err)
		return cause, passwordRemedy + loadRemedy
	case isA[platformError](err):
		return err.Error(), "Use an image that is built for this machine."
	case errors.Is(err, http.ErrSchemeMismatch) && !isLoopback(host):
		return errPlainHTTP.Error(), "Serve it with TLS, or forward a port of localhost to it."
	case unreachable(err):
		return fmt.Sprintf("there is no connection to %s (%v)", host, err), "Check the network and HTTPS_PROXY."
	case isA[*tls.CertificateVerificationError](err):
		return err.Error(), "If its certificate is your own, name the authority's file in SSL_CERT_FILE."
	case unavailable(err):
		return fmt.Sprintf("%s is failing or limits your pulls (%v)", host, err), "Try again later."
	default:
		return err.Error(), s.localRemedy(err)
	}
}

// localRemedy is for a failure of the cache, or else of the image itself.
func (s *Store) localRemedy(err error) string {
	const move = "set XDG_CACHE_HOME to a folder on another local disk."
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Sprintf("The disk of %s is full: run 'muster images prune', or %s", s.options.Cache, move)
	case errors.Is(err, syscall.EINVAL), errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		return fmt.Sprintf("If %s is read-only, on NFS or in a container's own files, %s", s.options.Cache, move)
	default:
		return "Check that the image is whole, and make it again if it is yours."
	}
}
