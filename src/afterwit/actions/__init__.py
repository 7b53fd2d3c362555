"""For agents that plan, act and repeat: learns which action works when."""
