package triage

// classAdvice is for a signature that has no advice of its own.
var classAdvice = map[Class]string{
	Infrastructure: "Run it again. If it fails alike, look at the node and its network, not at the image.",
	Preemption:     "Run it again: the scheduler took the node.",
	Drift:          "Hold the flags and variables to the new engine's --help.",
	OutOfMemory:    "Look at the memory settings, and whether this image needs more than the last.",
	ImageBug:       "Try an older or a later build, and search the engine's tracker for the line.",
	Incompatible:   "Use a build for this driver and GPU.",
	ModelAccess:    "Check the model's name or path, and the token that it is downloaded with.",
	Accuracy:       "Look for a variable or a default that the new engine reads differently, then try an older build.",
	Unknown:        "Read the log from the first error. A signature in repair.signatures would let it be recognised.",
}

// Advice tells a person what to do about a failure.
func (s *Signatures) Advice(d Diagnosis) string {
	if sig := s.named(d.Signature); sig != nil && sig.advice != "" {
		return sig.advice
	}
	return classAdvice[d.Class]
}
