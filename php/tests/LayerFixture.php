<?php

declare(strict_types=1);

namespace Talario\Tests;

use Talario\Tensor;

/** Reads what fixtures/record_layers.py recorded from PyTorch, and builds the layers and tensors that it describes. */
final class LayerFixture
{
    /** @var array<int, Tensor> The inputs that are trained, by seed. */
    public array $inputs = [];

    public static function section(string $name): array
    {
        $json = gzdecode(file_get_contents(__DIR__ . '/fixtures/layers.json.gz'));
        return json_decode($json, associative: true, flags: JSON_THROW_ON_ERROR)[$name];
    }

    /** A section as a data provider. */
    public static function provide(string $name): iterable
    {
        foreach (self::section($name) as $index => $item) {
            yield ($item['model']['layer'] ?? $item['name']) . " {$index}" => [$item];
        }
    }

    /** The naming rule. */
    public static function camelCase(string $name): string
    {
        return preg_replace_callback('/(?<=.)_(.)/', static fn(array $match) => strtoupper($match[1]), $name);
    }

    /** The script's function of the same name. */
    public static function scatter(array $shape, int $seed): Tensor
    {
        $at = Tensor::arange(array_product($shape))->add((37 * $seed) + 11);
        $residues = $at->mul(7)->add(131)->mul($at)->add(1013)->mul($at)->remainder(4093);
        return $residues->sub(2046)->div(2048)->reshape($shape);
    }

    /** The script's `distribution`. */
    public static function distribution(Tensor $tensor): array
    {
        $values = $tensor->flatten()->toArray();
        sort($values);
        $quantile = static fn(float $share) => $values[(int) round($share * (count($values) - 1))];
        return array_map($quantile, [0.05, 0.25, 0.5, 0.75, 0.95]);
    }

    public function build(mixed $spec): mixed
    {
        return match (true) {
            !is_array($spec) => $spec,
            array_is_list($spec) => array_map($this->build(...), $spec),
            array_key_exists('layer', $spec) => new ('Talario\NN\\' . $spec['layer'])(...$this->arguments($spec)),
            array_key_exists('data', $spec) => Tensor::from($spec['data']),
            default => $this->inputs[$spec['seed']] ??= self::scatter($spec['shape'], $spec['seed'])
                ->mul($spec['scale'] ?? 1)
                ->add($spec['centre'] ?? 0)
                ->requiresGrad_(),
        };
    }

    public function arguments(array $spec): array
    {
        $names = array_map(self::camelCase(...), array_keys($spec['named']));
        return [...$this->build($spec['args']), ...array_combine($names, $this->build(array_values($spec['named'])))];
    }
}
