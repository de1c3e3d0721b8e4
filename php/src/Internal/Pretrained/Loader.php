<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use ArrayObject;
use Closure;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\FileException;
use Talario\Internal\Support\Show;
use Talario\NN\BatchNorm2d;
use Talario\NN\Conv2d;
use Talario\NN\Embedding;
use Talario\NN\LayerNorm;
use Talario\NN\Linear;
use Talario\NN\RMSNorm;
use Talario\NN\Sequential;
use Talario\Tensor;

/**
 * Builds layers from a published model's tensors. A part, such as `query`, is found through its family's table of names.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of layer has its optional tensors.
 * @mago-expect lint:too-many-methods Each kind of layer has one.
 */
final class Loader
{
    /** @var ArrayObject<string, Tensor> Shared with the loaders that `at()` and `within()` make. */
    private ArrayObject $loaded;

    /** @var ArrayObject<string, Embedding> By name, so that an encoder and a decoder share a tied table. */
    private ArrayObject $embeddings;

    /** Goes before a part, to look it up in the table of names. */
    private string $scope = '';

    /** @var array<string, string> What each placeholder in a name stands for. */
    private array $indices = [];

    /**
     * @param array<string, Tensor> $published
     * @param array<string, string> $names
     */
    public function __construct(
        private readonly array $published,
        private readonly array $names,
        private readonly string $base,
        private readonly bool $isTransposed,
        private readonly bool $keepsHalf,
    ) {
        /** @var ArrayObject<string, Tensor> */
        $this->loaded = new ArrayObject();
        /** @var ArrayObject<string, Embedding> */
        $this->embeddings = new ArrayObject();
    }

    /** A loader for one layer, stage or block. With `at('layer', 2)`, `{layer}` in a name is 2, and `{layer+1}` is 3. */
    public function at(string $index, int $value): self
    {
        $loader = clone $this;
        $loader->indices = ["{{$index}}" => (string) $value, "{{$index}+1}" => (string) ($value + 1)] + $this->indices;
        return $loader;
    }

    /** A loader for one of a model's stacks. After `within('encoder')`, the part `query` means `encoder.query`. */
    public function within(string $stack): self
    {
        $loader = clone $this;
        $loader->scope .= "{$stack}.";
        return $loader;
    }

    /** @return array<string, Tensor> the layers' tensors by their published names, so that they can be saved again */
    public function loaded(): array
    {
        return $this->loaded->getArrayCopy();
    }

    /** Whether the family has this part. */
    public function has(string $part): bool
    {
        return array_key_exists($this->scope . $part, $this->names);
    }

    public function name(string $part): string
    {
        return $this->alternatives($part)[0];
    }

    /** @param string $kind the end of the tensor's name, or '' if the table has the whole name */
    public function find(string $part, string $kind = 'weight'): ?Tensor
    {
        return $this->lookUp($part, $kind)[1];
    }

    /** @param list<int> $shape */
    public function tensor(string $part, array $shape, string $kind = 'weight'): Tensor
    {
        [$name, $tensor] = $this->lookUp($part, $kind);
        return $this->loaded[$name] = $this->checked($name, $tensor, $shape);
    }

    public function linear(string $part, int $inputs, int $outputs, bool $bias = true): Linear
    {
        $weight = $this->isTransposed
            ? $this->tensor($part, [$inputs, $outputs])->t()
            : $this->tensor($part, [$outputs, $inputs]);
        $layer = self::withWeight($weight, static fn(): Linear => new Linear($inputs, $outputs, false));
        $layer->bias = $bias ? $this->tensor($part, [$outputs], 'bias') : null;
        return $layer;
    }

    /** A layer with random weights, for a part that the model was published without. */
    public function newLinear(string $part, int $inputs, int $outputs, bool $bias = true): Linear
    {
        $layer = new Linear($inputs, $outputs, $bias);
        foreach ($layer->namedParameters($this->name($part)) as $name => $tensor) {
            $this->loaded[$name] = $tensor;
        }
        return $layer;
    }

    /** The same for a layer norm. */
    public function newNorm(string $part, int $width, float $eps, bool $bias): LayerNorm
    {
        $layer = new LayerNorm($width, $eps, bias: $bias);
        foreach ($layer->namedParameters($this->name($part)) as $name => $tensor) {
            $this->loaded[$name] = $tensor;
        }
        return $layer;
    }

    public function embedding(string $part, int $count, int $width): Embedding
    {
        // A tied table is saved under its usual name, whichever of its copies the file had.
        [$name, $table] = ["{$this->name($part)}.weight", $this->find($part)];
        $this->embeddings[$name] ??= Embedding::fromPretrained($this->checked($name, $table, [$count, $width]));
        $this->loaded[$name] = $this->embeddings[$name]->weight;
        return $this->embeddings[$name];
    }

    /** A language model's output layer. Its matrix has a row for each token, so it may be the table of embeddings. */
    public function output(string $part, int $count, int $width): Linear
    {
        $table = $this->embedding($part, $count, $width);
        return self::withWeight($table->weight, static fn(): Linear => new Linear($width, $count, false));
    }

    public function norm(string $part, int $width, float $eps, bool $isRms, bool $bias = true): LayerNorm|RMSNorm
    {
        $weight = $this->tensor($part, [$width]);
        $layer = $isRms ? new RMSNorm($width, $eps) : new LayerNorm($width, $eps);
        $layer->weight = $weight;
        if ($layer instanceof LayerNorm) {
            $layer->bias = $bias ? $this->tensor($part, [$width], 'bias') : null;
        }
        return $layer;
    }

    /** A square convolution without a bias, and then its batch norm. It is padded, so only the stride shrinks an image. */
    public function convNorm(string $part, int $inputs, int $outputs, int $size, int $stride): Sequential
    {
        $convolution = self::withWeight(
            $this->tensor($part, [$outputs, $inputs, $size, $size]),
            static fn(): Conv2d => new Conv2d($inputs, $outputs, $size, $stride, intdiv($size, 2), bias: false),
        );
        return new Sequential($convolution, $this->batchNorm("{$part}Norm", $outputs));
    }

    /** @return array{string, ?Tensor} the first of a part's names that has a tensor, or else the usual one and null */
    private function lookUp(string $part, string $kind): array
    {
        // Models that came from TensorFlow have other names for a norm's tensors.
        $older = ['LayerNorm.weight' => 'LayerNorm.gamma', 'LayerNorm.bias' => 'LayerNorm.beta'];
        $all = $this->published;
        foreach ($this->alternatives($part) as $name) {
            $name = self::join($name, $kind);
            $bare = str_starts_with($name, $this->base) ? substr($name, strlen($this->base)) : $name;
            $found = $all[$name] ?? $all[$bare] ?? $all[strtr($name, $older)] ?? $all[strtr($bare, $older)] ?? null;
            if ($found !== null) {
                return [$name, $found];
            }
        }
        return [self::join($this->name($part), $kind), null];
    }

    /** @param list<int> $shape */
    private function checked(string $name, ?Tensor $tensor, array $shape): Tensor
    {
        $tensor ??= throw new FileException("the weights have no tensor '{$name}'");
        if ($tensor->shape() !== $shape || !$tensor->isFloatingPoint()) {
            [$given, $wanted] = [Show::value($tensor->shape()), Show::value($shape)];
            throw new FileException(
                "the tensor '{$name}' is {$tensor->dtype()->value} of shape {$given}, and config.json asks for floats of shape {$wanted}",
            );
        }
        return ($this->keepsHalf && count($shape) === 2 ? $tensor : $tensor->float())->detach();
    }

    /** @return non-empty-list<string> the names that a part may have, the usual one first */
    private function alternatives(string $part): array
    {
        return explode('|', strtr($this->names[$this->scope . $part], $this->indices));
    }

    private static function join(string $name, string $kind): string
    {
        return $kind === '' ? $name : "{$name}.{$kind}";
    }

    private function batchNorm(string $part, int $channels): BatchNorm2d
    {
        $take = fn(string $kind): Tensor => $this->tensor($part, [$channels], $kind);
        $tensors = array_map($take, ['weight', 'bias', 'running_mean', 'running_var']);
        $layer = new BatchNorm2d($channels);
        [$layer->weight, $layer->bias, $layer->runningMean, $layer->runningVar] = $tensors;
        // Nothing depends on it, but transformers warns about a file that lacks it.
        $this->loaded["{$this->name($part)}.num_batches_tracked"] = Tensor::zeros([], DType::Int64, 'cpu');
        return $layer;
    }

    /**
     * Builds a layer around a published weight. Tensors are lazy, so its random initial weight is never computed.
     * The random generator is restored, so that loading a model does not change later random numbers.
     *
     * @template T of Linear|Conv2d
     * @param Closure(): T $construct
     * @return T
     */
    private static function withWeight(Tensor $weight, Closure $construct): Linear|Conv2d
    {
        $state = Engine::getRngState();
        $layer = $construct();
        $layer->weight = $weight;
        Engine::setRngState($state);
        return $layer;
    }
}
