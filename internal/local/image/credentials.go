package image

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/credentialprovider"
	"k8s.io/kubernetes/pkg/credentialprovider/secrets"
)

// login is one way to ask a registry.
type login struct {
	credentials authn.Authenticator
	// source tells the user where the credentials are from. It is empty for an anonymous request.
	source string
}

func (r *registry) addLogins(secret corev1.Secret) error {
	source := fmt.Sprintf("the Secret %q", secret.Name)
	keyring, err := secrets.MakeDockerKeyring([]corev1.Secret{secret}, &credentialprovider.BasicDockerKeyring{})
	if err != nil {
		return fmt.Errorf("read %s: %w", source, err)
	}
	entries, _ := keyring.Lookup(r.name.Name())
	if len(entries) == 0 {
		r.unusable = append(r.unusable, secret.Name)
	}
	for _, entry := range entries {
		credentials := &authn.Basic{Username: entry.Username, Password: entry.Password}
		r.fromSecrets = append(r.fromSecrets, login{credentials: credentials, source: source})
	}
	return nil
}

// ownLogin is anonymous if it fails. A credential helper that is gone, as after Docker Desktop is removed, must not
// block public images.
func (r *registry) ownLogin(ctx context.Context) (login, error) {
	credentials, err := authn.Resolve(ctx, authn.DefaultKeychain, r.ref.Context())
	if err != nil || credentials == authn.Anonymous {
		return login{credentials: authn.Anonymous}, err
	}
	return login{credentials: credentials, source: "your Docker login"}, nil
}

// authenticate repeats a request with each of the credentials, until the registry lets one see the image.
func (r *registry) authenticate(ctx context.Context, request func() error) error {
	failure := accessError{unusable: r.unusable}
	for _, login := range r.fromSecrets {
		err := r.requestAs(login.credentials, request)
		if !denied(err) && !notFound(err) {
			return err
		}
		failure.record(login, err)
	}
	own, ownErr := r.ownLogin(ctx)
	err := r.requestAs(own.credentials, request)
	if !denied(err) && !notFound(err) {
		return err
	}
	failure.record(own, err)
	failure.unreadable = ownErr
	return failure
}

// accessError means that no login has got the image.
type accessError struct {
	answer error
	// refused has the sources of the credentials that the registry has denied.
	refused []string
	// unusable names the Secrets that had nothing to send.
	unusable []string
	// unreadable is why the user's own credentials could not be tried.
	unreadable error
}

func (e accessError) Error() string { return e.answer.Error() }

func (e accessError) Unwrap() error { return e.answer }

func (e *accessError) record(tried login, answer error) {
	// A login that was let in and found nothing knows more than one that was kept out.
	if !notFound(e.answer) {
		e.answer = answer
	}
	if denied(answer) && tried.source != "" && !slices.Contains(e.refused, tried.source) {
		e.refused = append(e.refused, tried.source)
	}
}

// clauses say what became of the credentials.
func (e accessError) clauses() (clauses []string) {
	if len(e.refused) > 0 {
		clauses = append(clauses, "it refused the credentials of "+strings.Join(e.refused, " and of "))
	}
	if !denied(e.answer) {
		return clauses
	}
	if len(e.refused) == 0 {
		clauses = append(clauses, "no credentials were sent")
	}
	for _, name := range e.unusable {
		clauses = append(clauses, fmt.Sprintf("the Secret %q has no credentials for this image", name))
	}
	if e.unreadable != nil {
		clauses = append(clauses, fmt.Sprintf("your Docker credentials could not be read: %v", e.unreadable))
	}
	return clauses
}
