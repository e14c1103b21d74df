"""Speed of training, IG and LIME compared with peer libraries."""
