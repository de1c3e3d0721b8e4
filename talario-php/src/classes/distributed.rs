//! `Talario\Internal\Collectives` and `Talario\Internal\ShardSums`: training on many processes.

use std::cell::RefCell;

use talario::{Result, Tensor};
use talario_autograd::divisors;
use talario_core::{bail, error};
use talario_distributed::{ReduceOp, Shards, World};

use super::callbacks::after_pass;
use super::cells::{self, count, name};
use crate::method::{Method, TENSOR_LIST, Type};
use crate::settings;
use crate::value::{Input, Reply};
use crate::zend::Call;

pub fn collectives() -> Vec<Method> {
    let on_world = |name, returns, doc, body: fn(&World, &Call<'_>) -> Result<Reply>| {
        Method::new_static(name, returns, doc, move |call| Ok(body(&World::join()?, call)?))
    };
    vec![
        on_world("rank", Type::INT, "Any of these methods joins the world.", |world, _| Ok(world.rank().into())),
        on_world("size", Type::INT, "How many processes there are.", |world, _| Ok(world.size().into())),
        on_world("isLaunched", Type::BOOL, "Whether a launcher has started this process.", |world, _| {
            Ok(world.is_launched().into())
        }),
        on_world("barrier", Type::VOID, "Waits for all.", |world, _| world.barrier().map(Reply::from)),
        on_world("broadcast", Type::VOID, "Overwrites a tensor with one process's.", |world, call| {
            world.broadcast(tensor(call.input(0))?, count(call, 1)).map(Reply::from)
        })
        .takes("tensor", Type::TENSOR)
        .takes("src", Type::INT),
        on_world("allReduce", Type::VOID, "Overwrites a tensor with a combination of all.", |world, call| {
            world.all_reduce_with(tensor(call.input(0))?, reduce_op(name(call, 1)?)?).map(Reply::from)
        })
        .takes("tensor", Type::TENSOR)
        .takes("op", Type::STRING),
        on_world("allGather", Type::ARRAY, "Every process's tensor.", |world, call| {
            world.all_gather(tensor(call.input(0))?).map(Reply::Tensors)
        })
        .takes("tensor", Type::TENSOR)
        .returning(TENSOR_LIST),
        on_world("allGatherBytes", Type::ARRAY, "Every process's string.", |world, call| {
            let all = world.all_gather_bytes(call.bytes(0).unwrap_or_default())?;
            Ok(Reply::List(all.into_iter().map(Reply::Bytes).collect()))
        })
        .takes("bytes", Type::STRING)
        .returning("non-empty-list<string>"),
        on_world("fail", Type::VOID, "Ends the others' waits for this process with a message.", |world, call| {
            world.fail(&String::from_utf8_lossy(call.bytes(0).unwrap_or_default()));
            Ok(Reply::Null)
        })
        .takes("message", Type::STRING),
    ]
}

pub fn shard_sums() -> Vec<Method> {
    let on_shards = |name, returns, doc, body: fn(&mut Shards, &Call<'_>) -> Result<Reply>| {
        let run = move |call: &Call<'_>| {
            // A hook may run the script's code during a backward pass.
            let shards = call.held::<RefCell<Shards>>(0)?.try_borrow_mut();
            let outcome = body(&mut *shards.map_err(|_| error!(Argument, "the shards are in a backward pass"))?, call);
            after_pass(outcome)
        };
        Method::new_static(name, returns, doc, run).takes("shards", Type::HANDLE)
    };
    vec![
        Method::new_static("create", Type::HANDLE, "The sums over a batch's shards.", |call| Ok(create(call)?))
            .takes("count", Type::INT)
            .takes("batchSize", Type::INT)
            .takes("parameters", Type::ARRAY)
            .of(r"array<array-key, \Talario\Tensor>")
            .takes("buffers", Type::ARRAY)
            .of(TENSOR_LIST),
        on_shards("spans", Type::ARRAY, "The start and the length of this process's shards.", |shards, call| {
            let pair = |rows: std::ops::Range<usize>| Reply::List(vec![rows.start.into(), rows.len().into()]);
            Ok(Reply::Entries(shards.spans(count(call, 1)).map(|(at, rows)| (at.to_string(), pair(rows))).collect()))
        })
        .takes("rows", Type::INT)
        .returning("array<int, array{int, int}>"),
        on_shards("begin", Type::VOID, "Starts a step.", |shards, call| shards.begin(count(call, 1)).map(Reply::from))
            .takes("rows", Type::INT),
        on_shards("enter", Type::VOID, "Prepares for the next shard's forward pass.", |shards, _| {
            shards.enter().map(|_| Reply::Null)
        }),
        on_shards("add", Type::VOID, "Takes that shard's mean loss, and its gradients.", |shards, call| {
            shards.add(tensor(call.input(1))?, count(call, 2)).map(Reply::from)
        })
        .takes("loss", Type::TENSOR)
        .takes("size", Type::INT),
        on_shards("leave", Type::VOID, "Takes its changes to the buffers.", |shards, _| {
            shards.leave().map(Reply::from)
        }),
        on_shards(
            "finish",
            Type::ARRAY,
            "Sets the gradients. Gives the batch's mean loss and its weight, or nothing if the shards must run again.",
            |shards, _| shards.finish().map(|totals| Reply::Tensors(totals.into_iter().flatten().collect())),
        )
        .returning(TENSOR_LIST),
        on_shards("restoreBuffers", Type::VOID, "Undoes what was written to them between shards.", |shards, _| {
            shards.restore_buffers().map(Reply::from)
        }),
        on_shards(
            "markPerRow",
            Type::VOID,
            "Says that the loss takes a mean over labels for each row.",
            |shards, _| {
                shards.mark_per_row();
                Ok(Reply::Null)
            },
        ),
        Method::new_static("watchMeans", Type::VOID, "Starts to count the means over labels.", |_| {
            divisors::watch([]);
            Ok(Reply::Null)
        }),
        Method::new_static("countMeans", Type::INT, "Stops, and gives their number.", |_| Ok(divisors::stop().into())),
        on_shards("size", Type::INT, "The sum of the sizes in the last step.", |shards, _| Ok(shards.size().into())),
        on_shards("abandon", Type::VOID, "Ends a step that has failed.", |shards, _| {
            shards.abandon();
            Ok(Reply::Null)
        }),
    ]
}

fn create(call: &Call<'_>) -> Result<Reply> {
    let parameters = cells::entries(call.input(2), tensor)?;
    let parameters: Vec<_> = parameters.into_iter().map(|(name, each)| (name.into_owned(), each.clone())).collect();
    let device = parameters.first().map_or_else(|| settings::device(None), |(_, first)| Ok(first.device()))?;
    let buffers = cells::values(call.input(3), tensor)?.into_iter().cloned();
    let shards = Shards::unchecked(&World::join()?, count(call, 0), count(call, 1), parameters, buffers, device)?;
    Ok(Reply::handle(RefCell::new(shards)))
}

fn reduce_op(name: &str) -> Result<ReduceOp> {
    Ok(match name {
        "sum" => ReduceOp::Sum,
        "avg" => ReduceOp::Avg,
        "product" => ReduceOp::Product,
        "min" => ReduceOp::Min,
        "max" => ReduceOp::Max,
        _ => bail!(Argument, "allReduce: op must be 'sum', 'avg', 'product', 'min' or 'max', not '{name}'"),
    })
}

fn tensor(input: Input<'_>) -> Result<&Tensor> {
    let Input::Tensor(tensor) = input else { bail!(Argument, "a tensor is needed, not {}", input.kind_name()) };
    Ok(tensor)
}
