resources: [../base]
components: [../changes]
