// Package profile describes a local cluster: the user's choices for it, and what its pods can see and do.
// Commands read it to check and explain a job, without depending on the node that runs it.
package profile

// HandoverPolicy names the admission policy that hands Muster the Jobs of all namespaces.
const HandoverPolicy = "muster-local-jobs"

// These are a kubelet's reasons for a container that is waiting and not getting anywhere.
const (
	ReasonCrashLoop        = "CrashLoopBackOff"
	ReasonConfigError      = "CreateContainerConfigError"
	ReasonImagePull        = "ErrImagePull"
	ReasonImagePullBackOff = "ImagePullBackOff"
	ReasonImageNeverPull   = "ErrImageNeverPull"
	ReasonInvalidImageName = "InvalidImageName"
)

// CrashesInALoop is how many failures in a row make a crash loop.
const CrashesInALoop = 4
