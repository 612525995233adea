# Every key of format 1.
version: 1
theme: sample
mouse: false
bell: false
notify: false
prune_after_days: 0
keys:
  prefix: ctrl-a
  review.accept: [y, right]
