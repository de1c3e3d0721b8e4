<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\DType;
use Talario\Exception\FileException;
use Talario\Internal\Quantized;
use Talario\Internal\Support\Show;
use Talario\Tensor;

/**
 * A published model's tensors by name. It checks each one that is taken against the shape that the settings ask for.
 *
 * @internal
 */
final class PublishedTensors
{
    /** Models that came from TensorFlow have other names for a norm's tensors. */
    private const OLDER = ['LayerNorm.weight' => 'LayerNorm.gamma', 'LayerNorm.bias' => 'LayerNorm.beta'];

    /** @var array<string, true> */
    private array $taken = [];

    /**
     * @param array<string, Tensor> $tensors
     * @param string $base the prefix that their names may lack
     * @param array<string, ?string> $formats of those that the file says are quantised
     * @param ?array<string, string> $names the file's own name for each part, if it does not use the family's
     */
    public function __construct(
        private readonly array $tensors,
        private readonly string $base = '',
        private readonly array $formats = [],
        public readonly ?array $names = null,
    ) {}

    public function find(string $name): ?Tensor
    {
        $bare = str_starts_with($name, $this->base) ? substr($name, strlen($this->base)) : $name;
        $all = $this->tensors;
        return $all[$name] ?? $all[$bare] ?? $all[strtr($name, self::OLDER)] ?? $all[strtr($bare, self::OLDER)] ?? null;
    }

    /** @param list<int> $shape */
    public function floats(string $name, array $shape): Tensor
    {
        $tensor = $this->take($name);
        return $tensor->shape() === $shape && $tensor->isFloatingPoint()
            ? $tensor
            : throw $this->mismatch($name, $this->formats[$name] ?? $tensor->dtype()->value, $tensor->shape(), $shape);
    }

    /**
     * The tensor as a matrix of blocks, or null if it is not quantised.
     *
     * @param ?string $format what it has been quantised to since it was published, if it is bytes
     */
    public function blocks(string $name, int $rows, int $columns, ?string $format): ?WeightMatrix
    {
        [$tensor, $format] = [$this->take($name), $this->formats[$name] ?? $format];
        if ($format === null || $tensor->dtype() !== DType::UInt8) {
            return null;
        }
        $shape = Quantized::shape($tensor, $format);
        return (
            $shape === [$rows, $columns]
                ? new WeightMatrix($tensor, $format, $rows, $columns)
                : throw $this->mismatch($name, $format, $shape, [$rows, $columns])
        );
    }

    /** Refuses a tensor that no layer took, since it may change a result. */
    public function refuseOthers(): void
    {
        $name = array_key_first(array_diff_key($this->tensors, $this->taken));
        if ($name !== null) {
            throw new FileException("the tensor '{$name}' is not supported");
        }
    }

    private function take(string $name): Tensor
    {
        $this->taken[$name] = true;
        return ($this->find($name) ?? throw new FileException("the weights have no tensor '{$name}'"))->detach();
    }

    /**
     * @param list<int> $shape
     * @param list<int> $wanted
     */
    private function mismatch(string $name, string $type, array $shape, array $wanted): FileException
    {
        [$given, $wanted] = [Show::value($shape), Show::value($wanted)];
        $settings = $this->names === null ? 'config.json' : 'the metadata';
        return new FileException(
            "the tensor '{$name}' is {$type} of shape {$given}, and {$settings} asks for floats of shape {$wanted}",
        );
    }
}
