package measure

// Conventions are what a repository asks of the texts of a pull request.
type Conventions struct {
	ReuseRequired  bool // a merge runs no sweep, so only the reuse command publishes results
	DiscloseModels bool // the body must say which language models took part
}
