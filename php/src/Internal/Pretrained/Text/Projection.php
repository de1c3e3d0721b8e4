<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Internal\Pretrained\Activation;
use Talario\Internal\Pretrained\Config;
use Talario\Internal\Pretrained\Loader;
use Talario\Internal\Pretrained\PublishedTensors;
use Talario\Internal\Pretrained\Repository;
use Talario\NN\Functional as F;
use Talario\Tensor;

/**
 * sentence-transformers' Dense and Normalize modules, which follow the pooling.
 *
 * @internal
 */
final class Projection
{
    /** The width of the result. */
    public readonly int $width;

    /** @var array<string, Tensor> The tensors of the Dense modules, each named after its module's folder. */
    public array $weights = [];

    /** @var list<Closure(Tensor): Tensor> */
    private array $steps = [];

    /**
     * @param list<array{string, Config}> $modules the short name of each one's class, and its entry in modules.json
     * @param int $width that of the pooling's result
     */
    public function __construct(Repository $repository, array $modules, int $width)
    {
        foreach ($modules as [$class, $module]) {
            $folder = $module->string('path');
            // The older Normalize class has no settings, and may have no folder.
            $hasSettings =
                $class === 'Dense' || !str_starts_with($module->string('type'), 'sentence_transformers.models.');
            $config = $hasSettings
                ? $repository->config("{$folder}/config.json", $class === 'Dense')
                : new Config([], $class);
            $config->expect(array_fill_keys(['module_input_name', 'module_output_name'], 'sentence_embedding'));
            if ($class === 'Dense') {
                $config->expect(['in_features' => $width, 'use_residual' => false]);
                $this->steps[] = $this->dense($config, $folder, $repository, $width);
                $width = $config->size('out_features');
            } else {
                $this->steps[] = F::normalize(...);
            }
            $config->refuseOthers();
        }
        $this->width = $width;
    }

    public function forward(Tensor $pooled): Tensor
    {
        foreach ($this->steps as $step) {
            $pooled = $step($pooled);
        }
        return $pooled;
    }

    /** @return Closure(Tensor): Tensor */
    private function dense(Config $config, string $folder, Repository $repository, int $inputs): Closure
    {
        $activation = Activation::ofClass($config, 'activation_function', 'torch.nn.Tanh');
        $loader = new Loader(new PublishedTensors($repository->tensors($folder)), ['linear' => "{$folder}/linear"]);
        $layer = $loader->linear('linear', $inputs, $config->size('out_features'), $config->flag('bias', true));
        $this->weights += $loader->loaded();
        return static fn(Tensor $x): Tensor => $activation->apply($layer->forward($x));
    }
}
