<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Lora;

use Talario\Internal\Modules\DeepCopy;
use Talario\Internal\Pretrained\Text\TransformerModel;
use Talario\NN\Linear;
use Talario\Tensor;

/**
 * A language model as it was published. It never changes: an adapter makes another model, which shares its weights.
 *
 * @internal
 */
final class BaseModel
{
    /**
     * @param array<string, Linear> $layers those that may be adapted, by their names in transformers
     * @param string $name its repository or its path
     */
    public function __construct(
        public readonly TransformerModel $model,
        public readonly array $layers,
        public readonly string $name,
    ) {}

    public function with(?Adapter $adapter): TransformerModel
    {
        $replacements = [];
        foreach ($adapter->updates ?? [] as $name => $update) {
            $replacements[spl_object_id($this->layers[$name])] = new LoraLinear($this->layers[$name], $update);
        }
        return $adapter === null ? $this->model : DeepCopy::replacing($this->model, $replacements);
    }

    /**
     * GGUF's Llama files interleave the two halves of each head of queries and keys, and PEFT's files do not.
     *
     * @param Tensor $rows one for each output of the layer
     * @param bool $toFile whether they go from the order in memory to transformers', or the other way
     */
    public function reordered(string $name, Tensor $rows, bool $toFile): Tensor
    {
        $spec = $this->model->spec;
        if ($spec->rotary?->isInterleaved !== true || preg_match('/\.[qk]_proj$/D', $name) !== 1) {
            return $rows;
        }
        $half = intdiv($spec->headWidth, 2);
        return $rows
            ->unflatten(0, $toFile ? [-1, $half, 2] : [-1, 2, $half])
            ->transpose(1, 2)
            ->flatten(0, 2);
    }
}
