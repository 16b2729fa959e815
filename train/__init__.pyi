from .exploiter.launch import exploit as exploit
from .launch import train as train
from .learners.ppo.muon import Muon as Muon
from .learners.ppo.policy import CardPolicy as CardPolicy
from .learners.ppo.policy import save_policy as save_policy
from .onnx_export import save_onnx as save_onnx
from .opponents import make_vec_env as make_vec_env
