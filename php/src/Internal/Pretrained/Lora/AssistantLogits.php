<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Talario\Internal\Pretrained\Text\Tokens;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * What the training loop runs. The output layer is the largest, so only the places that have a loss go through it.
 *
 * @internal
 */
final class AssistantLogits extends Module
{
    /** It is no module, so the frozen weights stay out of checkpoints, and the base model in evaluation mode. */
    private readonly BaseModel $adapted;

    public function __construct(
        BaseModel $base,
        public readonly Adapter $adapter,
    ) {
        $this->adapted = new BaseModel($base->with($adapter), [], '');
    }

    /** @param array{Tokens, Tensor} $batch the tokens, and the places in them after which an assistant's token comes */
    public function forward(array $batch): Tensor
    {
        $model = $this->adapted->model;
        return $model->logits($model->forward($batch[0])->flatten(0, 1)->indexSelect(0, $batch[1]));
    }
}
