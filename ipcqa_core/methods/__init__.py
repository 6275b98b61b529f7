"""Methods, each a querier, an answerer and a classifier, and the loop that runs them."""
