"""From a paper's file to a draft spec: readers, then structure, then proposed claims."""
