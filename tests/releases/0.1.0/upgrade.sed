# 0.2.0: Reply::attribute is gone.
s/reply\.attribute::<(\w+)>\(\)/reply.try_attribute::<\1>()?/
