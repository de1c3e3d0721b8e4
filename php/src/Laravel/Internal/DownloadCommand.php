<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Console\Command;
use Talario\Exception\ArgumentException;
use Talario\Internal\Bridge\PretrainedModel;
use Talario\TalarioException;

/** @internal */
final class DownloadCommand extends Command
{
    protected $signature = 'talario:download {names?* : Models in config/talario.php; by default, all pretrained ones}';

    protected $description = 'Download models from the hub or a disk, and check that they load';

    public function handle(ModelConfig $config): int
    {
        /** @var list<string> $names */
        $names = $this->argument('names');
        $status = 0;
        foreach ($names === [] ? $config->names() : $names as $name) {
            try {
                $model = $config->find($name);
                if ($model instanceof PretrainedModel) {
                    $model->load();
                    $this->info("{$name}: {$model->repository} is ready.");
                } elseif ($model->cache !== null && $names !== []) {
                    $model->load();
                    $this->info("{$name}: {$model->place()} is ready.");
                } elseif ($names !== []) {
                    throw new ArgumentException("it has no 'repository' or 'disk' to download from");
                }
            } catch (TalarioException $error) {
                $this->error("{$name}: {$error->getMessage()}");
                $status = 1;
            }
        }
        return $status;
    }
}
