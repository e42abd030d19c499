// Package registry finds the successor of a container image.
//
// A table of tag [Line]s says what the tags of a repository mean: which are
// releases and which nightlies, how they are ordered, and which parts, such as
// a CUDA version, must stay the same. [Client.Resolve] reads a pin's line and
// flavour from its tag and picks the newest build of that kind. Where a registry
// tells only part of the truth, the result is an error and never a guess.
package registry
