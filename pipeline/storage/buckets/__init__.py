"""S3 buckets, as a back end for source data and for output. obstore is imported only when one is used."""
